"""`--cluster`: conversations are held on the machines of a Ray cluster. Callers, judging and storing stay here."""
