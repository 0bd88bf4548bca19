"""Code that every stage and the stub generator share. It imports no other layer."""
