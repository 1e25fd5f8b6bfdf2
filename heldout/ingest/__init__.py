"""What a result file would add to a board, worked out with no database.

`staging` reads and checks the file. `additions` then takes each profile through the steps:
`repeats` and `recognising` find what the board's `ledger` already has, `decisions` applies the
owner's earlier corrections, and `notes` tells the sender.
"""
