"""Series: each row is predicted from the rows before it. The law is the usual one, of an x that ends in a window."""
