// Clock fills a terminal with a fixed table, and changes only the time above it.
// Its cost is the least that an idle console can have.
package main

import (
	"log"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"
)

const row = "\n         04542594  flood-01             kitchen_100001  flood-01-render    \x1b[32mrunning\x1b[0m      " +
	"▌\x1b[2m······\x1b[0m   8% of 1h   25m (workflow)  the workflow stops waiting in 25m"

type clock struct{ table string }

func (clock) Init() tea.Cmd { return tea.Every(time.Second, func(at time.Time) tea.Msg { return at }) }

func (c clock) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	switch msg.(type) {
	case time.Time:
		return c, c.Init()
	case tea.KeyPressMsg:
		return c, tea.Quit
	}
	return c, nil
}

func (c clock) View() tea.View {
	view := tea.NewView(time.Now().Format(time.TimeOnly) + c.table)
	view.AltScreen = true
	return view
}

func main() {
	const rows, framesPerSecond = 44, 20
	if _, err := tea.NewProgram(clock{table: strings.Repeat(row, rows)}, tea.WithFPS(framesPerSecond)).Run(); err != nil {
		log.Fatal(err)
	}
}
