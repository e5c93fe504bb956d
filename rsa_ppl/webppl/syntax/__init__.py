"""Reading WebPPL: text to a tree, and each name in the tree to its declaration."""
