"""The objects, people and places around the faces, after REVISE (Wang et al. 2020)."""
