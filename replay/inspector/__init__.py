"""The browser page: Python turns the log into updates, and the files in `page/` show them."""
