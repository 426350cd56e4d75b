format_version: 1
name: |
  Drifting boxes
description: |
  Generated boxes, for testing.
  Nothing here is real.
creators: First Author; Second Author
url: https://example.org/boxes
version: 1.0.0
date: 2026-01-31
licence: https://creativecommons.org/publicdomain/zero/1.0/
citation: |
  @misc{boxes,
    title = {Drifting boxes}
  }
videos: There are none.
annotation: A program drew the boxes.
pay: Nobody was paid.
consent: Nobody was filmed.
personal_information: None.
uses: Tests.
biases: Every box drifts in a line.
limitations: It resembles no real video.
maintenance: It does not change.
