"""Host code, read for the launches in it. Nothing is run.

The text is the compiler's preprocessed output, so macros and `#if` are settled. `index` finds its
functions and types, `evaluator` works a value out backwards from where it is used, through
`variables` and `initializers`, and `launches` asks it about each launch. What cannot be worked
out is None.
"""
