"""AMD's instruction set, from GCN to CDNA and RDNA, read as one lane of a wave sees it.

A wave of one lane would run the same code to the same end. So a lane mask is taken for a word of
all ones or all zeros, EXEC for a predicate, and a branch on EXEC for one that each lane takes by
itself. Control flow and dataflow then mean what they do in SASS.
"""
