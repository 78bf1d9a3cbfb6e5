"""Import from the browser: upload, preview, confirm."""
