"""report.html: one file that holds a run and the page that shows it, and needs no network."""
