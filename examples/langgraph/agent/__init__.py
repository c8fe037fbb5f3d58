"""An agent that changes code through callweave, and asks before it does."""
