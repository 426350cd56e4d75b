"""Whether predictions are read as they were meant. Nothing here changes a score.

`stops` looks for evidence of a mistake, and `warnings` says what else a reader should know.
`misfits`, `frames` and `plausibility` need no true box, so `submit` and a leaderboard use them too.
"""
