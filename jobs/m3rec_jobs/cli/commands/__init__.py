"""One module per command, named after it.

Each module defines `run_command`, whose parameters are the options and whose docstring is the help
text. Every invocation imports all modules, so they import large libraries only inside functions.
"""
