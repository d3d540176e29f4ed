"""Reports: from runs to a page of tables, tests and figures."""
