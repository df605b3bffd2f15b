"""What the repbias packages share. Nothing here is public except through them."""
