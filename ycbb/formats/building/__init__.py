"""From parsed values to tracks and boxes, in ways that several formats share."""
