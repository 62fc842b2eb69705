"""What is particular to class labels: plan, inputs, networks, and the loop's task."""
