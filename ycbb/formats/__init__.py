"""A module for each file format. `registry` lists them, and `loading` opens any of them."""
