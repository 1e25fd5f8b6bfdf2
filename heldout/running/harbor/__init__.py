"""Makes a suite of Harbor's tasks, or the reverse. `graders.harbor_trial` runs such a task."""
