"""Exact and near copies: pairs are proposed cheaply, and judged on the items themselves."""
