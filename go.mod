module github.com/skillreg/skillreg

go 1.26.5

require golang.org/x/text v0.44.0

require github.com/blevesearch/snowballstem v0.9.0
