"""Everything that reads, compiles and analyses. It never imports the screen's libraries."""
