"""Candidates on disk. A dataset is a list of batch folders, and a batch never changes.

A batch folder holds:

    batch.json                  format version, rows per shard, channels; written last
    catalogue-00000.arrow       Arrow IPC, one row per candidate
    stamps-00000.arrow          Arrow IPC, row for row with the catalogue, where there are stamps
    <feature set>-00000.npy     float32 (row, component)
    <feature set>.npz           in the first batch only: the recipe and projection of that set
    remarks.csv                 input rows that were left out or amended, with the reasons
"""
