"""Working together: members, invitations, notes, tags and agreement."""
