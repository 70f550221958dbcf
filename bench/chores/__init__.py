"""`make chores`: small tasks for a real model, each judged by a program."""
