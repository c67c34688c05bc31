"""What the pairs with an injected fault show. They are in no other analysis."""
