"""Each check runs a measure and words its findings. The audits of every package are made of them."""
