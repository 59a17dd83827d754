"""The report of a shift, a day or any period: `gather` reads it, `page` and `tables` write it."""
