"""What is made from any label image: selections, specks, pictures and tables."""
