"""A fit in words and tables. Importing any module here loads statsmodels, so the result imports them on first use."""
