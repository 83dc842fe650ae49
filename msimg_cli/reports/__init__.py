"""What people read: the report, the model card, plots and markers."""
