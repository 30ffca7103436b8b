"""The engine: it records what is computed and walks the record (chapters 1 and 2).

Read the modules in this order: `tensor`, `function`, `graph`, `transforms`, `vmap`.
"""
