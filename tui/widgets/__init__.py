"""The Textual widgets that the screens are made of: long lists, text panes, charts and fields."""
