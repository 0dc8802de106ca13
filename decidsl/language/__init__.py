"""From a spec's text to its Task. The only user of Lark."""
