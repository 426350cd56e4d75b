# Answer under each key, indented, and run `ycbb release` again. Answers are published
# in README.md and croissant.json. What you leave empty is marked in the card as a gap.
format_version: 1

# What is the dataset called?
name: |
  

# What is it, and what was it made for?
description: |
  

# Which people made it? Put semicolons between them.
creators: |
  

# At which web address will it be?
url: |
  

# Which version is this, such as 1.0.0?
version: |
  

# On which day is it published, as YYYY-MM-DD?
date: |
  

# Under which licence? Give its name or address.
licence: |
  

# How should it be cited?
citation: |
  

# Where are the videos from, under what terms, and how does a user get them?
videos: |
  

# Who drew the boxes, with what instructions, and how was their work checked?
annotation: |
  

# How, and how much, were the annotators paid?
pay: |
  

# Did those filmed, and the annotators, consent? Was there an ethics review?
consent: |
  

# Can people be identified, or is anything else sensitive?
personal_information: |
  

# Which uses is it fit for, and which not?
uses: |
  

# Who or what is over- or under-represented?
biases: |
  

# What errors and gaps are known?
limitations: |
  

# Who keeps it, how are they reached, and how will corrections be announced?
maintenance: |
  
