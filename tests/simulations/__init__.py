"""Long simulations, each with a command of its own. The tests run small versions of them."""
