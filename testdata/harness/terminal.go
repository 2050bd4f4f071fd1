package harness

import (
	"bytes"
	"image/color"
	"io"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/charmbracelet/x/vt"
	"github.com/creack/pty"

	"headroom/testdata/fixture"
)

// Terminal is a pseudo-terminal with an emulated screen behind it.
type Terminal struct {
	// TTY is the end that a program reads and writes.
	TTY *os.File

	t        testing.TB
	keyboard *os.File
	mu       sync.Mutex
	screen   *vt.Emulator
	raw      bytes.Buffer
}

// NewTerminal opens a terminal, or skips the test where there are none.
func NewTerminal(t testing.TB, width, height int) *Terminal {
	t.Helper()
	keyboard, tty, err := pty.Open()
	if err != nil {
		t.Skip("no pseudo-terminal: ", err)
	}
	fixture.Must(t, pty.Setsize(keyboard, &pty.Winsize{Cols: uint16(width), Rows: uint16(height)}))
	term := &Terminal{TTY: tty, t: t, keyboard: keyboard, screen: vt.NewEmulator(width, height)}
	go func() { _, _ = io.Copy(term, keyboard) }()
	go func() { _, _ = io.Copy(keyboard, term.screen) }() // its answers to queries
	t.Cleanup(func() {
		_, _ = tty.Close(), keyboard.Close()
		if answers, ok := term.screen.InputPipe().(io.Closer); ok {
			_ = answers.Close()
		}
	})
	return term
}

func (term *Terminal) Write(p []byte) (int, error) {
	term.mu.Lock()
	defer term.mu.Unlock()
	term.raw.Write(p)
	return term.screen.Write(p)
}

// Screen is what is shown now.
func (term *Terminal) Screen() string {
	term.mu.Lock()
	defer term.mu.Unlock()
	return term.screen.String()
}

// Raw is every byte that the program wrote.
func (term *Terminal) Raw() string {
	term.mu.Lock()
	defer term.mu.Unlock()
	return term.raw.String()
}

// Colours returns the colour in which an ASCII word begins, for each place that shows it now.
func (term *Terminal) Colours(word string) (colours []color.Color) {
	term.mu.Lock()
	defer term.mu.Unlock()
	for y := range term.screen.Height() {
		for x := range term.screen.Width() {
			if term.showsAt(word, x, y) {
				colours = append(colours, term.screen.CellAt(x, y).Style.Fg)
			}
		}
	}
	return colours
}

func (term *Terminal) showsAt(word string, x, y int) bool {
	for i, letter := range word {
		if cell := term.screen.CellAt(x+i, y); cell == nil || cell.Content != string(letter) {
			return false
		}
	}
	return true
}

// FullScreen reports whether the alternate screen is in use.
func (term *Terminal) FullScreen() bool {
	term.mu.Lock()
	defer term.mu.Unlock()
	return term.screen.IsAltScreen()
}

// A bare escape byte would be read with the next key as alt+key, so esc is in its unambiguous form.
var keyCodes = map[string]string{
	"enter": "\r", "tab": "\t", "space": " ", "esc": "\x1b[27u",
	"ctrl+f": "\x06", "ctrl+r": "\x12", "wheel": "\x1b[<65;10;10M",
}

// Press sends named keys, and any other word as typed text.
func (term *Terminal) Press(keys ...string) *Terminal {
	for _, key := range keys {
		code, named := keyCodes[key]
		if !named {
			code = key
		}
		_, err := term.keyboard.WriteString(code)
		fixture.Must(term.t, err)
		time.Sleep(10 * time.Millisecond)
	}
	return term
}

// See waits for a line that holds all the texts.
func (term *Terminal) See(texts ...string) *Terminal {
	term.t.Helper()
	Eventually(term.t, func() string {
		screen := term.Screen()
		for line := range strings.Lines(screen) {
			all := true
			for _, text := range texts {
				all = all && strings.Contains(line, text)
			}
			if all {
				return ""
			}
		}
		return "no line holds " + strings.Join(texts, " and ") + ":\n" + screen
	})
	return term
}

// Lose waits until a text is no longer shown.
func (term *Terminal) Lose(text string) *Terminal {
	term.t.Helper()
	Eventually(term.t, func() string {
		return Unless(!strings.Contains(term.Screen(), text), text+" is still shown:\n"+term.Screen())
	})
	return term
}
