package app

import _ "github.com/skillbus/skillbus/internal/heapfloor" // for every program
