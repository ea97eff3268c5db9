"""M3Rec's torch modules."""
