"""The record: verdicts, defects, alarms and the images of rejects."""
