"""`gym history`: how each scenario and criterion has done over the stored runs."""
