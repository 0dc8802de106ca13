"""From a spec's text to its Task, in three passes: `syntax`, `resolve` and `lower`."""
