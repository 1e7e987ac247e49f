//go:build linux

package main

import (
	"bufio"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hookdrill/hookdrill/internal/datadir"
)

var patience = flag.Duration("patience", 2*time.Minute, "how long anything may take before a test gives up on it")

// startDisplay runs an X server until the test ends and returns its name.
func startDisplay(t testing.TB, options ...string) string {
	t.Helper()
	for _, program := range []string{"Xvfb", "xdotool", "xclip"} {
		if _, err := exec.LookPath(program); err != nil {
			t.Skipf("%s is not installed", program)
		}
	}
	r, w := pipe(t)
	server := exec.Command("Xvfb", append([]string{"-displayfd", "3", "-screen", "0", "1920x1080x24", "-nolisten", "tcp", "-noreset", "-r"}, options...)...)
	server.ExtraFiles = []*os.File{w}
	server.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM}
	must(t, server.Start())
	t.Cleanup(func() {
		_ = server.Process.Signal(syscall.SIGTERM)
		_ = server.Wait()
	})
	w.Close()
	number, err := bufio.NewReader(r).ReadString('\n')
	must(t, err)
	return ":" + strings.TrimSpace(number)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func pipe(t testing.TB) (r, w *os.File) {
	t.Helper()
	r, w, err := os.Pipe()
	must(t, err)
	t.Cleanup(func() {
		r.Close()
		w.Close()
	})
	return r, w
}

// A user works the real window as a person does: by reading the screen, and
// with the X server's own mouse and keyboard. Every step waits for what it
// needs to see, so a slow machine only makes it slower.
type user struct {
	t         testing.TB
	home      string
	display   string
	program   *exec.Cmd
	started   time.Time
	questions *os.File
	answers   *json.Decoder
	clicked   bool      // since the last answer
	clickSeen time.Time // when the window had taken the last click
}

// clickGap is longer than a double click, for Fyne's fields and for our lists. Until it has
// passed, another click may select a word, open a row, or be forgotten with the one before.
const clickGap = 420 * time.Millisecond

func dataIn(home string) datadir.Dir { return datadir.Dir(filepath.Join(home, "data")) }

// launch opens the window with a home folder of its own, which holds its data.
func launch(t testing.TB, home string, env []string, args ...string) *user {
	t.Helper()
	u := &user{t: t, home: home, display: startDisplay(t)}
	asked, questions := pipe(t)
	answers, answered := pipe(t)
	log, err := os.Create(filepath.Join(t.TempDir(), "window.log"))
	must(t, err)
	self, err := os.Executable()
	must(t, err)
	u.program = exec.Command(self, append([]string{"--data", string(dataIn(home)), "--addr", "127.0.0.1:0"}, args...)...)
	u.program.Env = append([]string{
		asWindow + "=watched", "DISPLAY=" + u.display, "HOME=" + home, "PATH=" + os.Getenv("PATH"), "LANG=en_US.UTF-8",
		"HOOKDRILL_KEYRING=off", "FYNE_DISABLE_DPI_DETECTION=true", "GORACE=halt_on_error=1",
		"DBUS_SESSION_BUS_ADDRESS=unix:path=" + filepath.Join(home, "no-bus"),
	}, env...)
	u.program.Dir, u.program.Stderr, u.program.ExtraFiles = home, log, []*os.File{asked, answered}
	u.started = time.Now()
	must(t, u.program.Start())
	asked.Close()
	answered.Close()
	u.questions, u.answers = questions, json.NewDecoder(answers)
	t.Cleanup(func() {
		u.quit()
		log.Close()
		if text, _ := os.ReadFile(log.Name()); t.Failed() {
			t.Logf("the window's output:\n%s", text)
		}
	})
	u.until("the window", func(s screen) bool { return len(s.Pieces) > 0 })
	id := strings.Fields(u.run("xdotool", "search", "--sync", "--onlyvisible", "--name", "^Hookdrill"))[0]
	u.run("xdotool", "windowmove", id, "0", "0", "windowfocus", "--sync", id, "mousemove", "2", "2")
	return u
}

// quit closes the window and waits for the program to end.
func (u *user) quit() {
	u.questions.Close()
	u.wait()
}

func (u *user) wait() {
	if u.program.ProcessState == nil {
		defer time.AfterFunc(*patience, func() { _ = u.program.Process.Kill() }).Stop()
		if err := u.program.Wait(); err != nil {
			u.t.Errorf("the program ended with %v", err)
		}
	}
}

func (u *user) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Env = append(os.Environ(), "DISPLAY="+u.display, "LC_ALL=C.UTF-8")
	return cmd
}

func (u *user) run(program string, args ...string) string {
	u.t.Helper()
	out, err := u.command(program, args...).Output()
	if err != nil {
		u.t.Fatalf("%s %q: %v", program, args, err)
	}
	return string(out)
}

func (u *user) ask(question string, reply any) {
	u.t.Helper()
	_, err := fmt.Fprintln(u.questions, question)
	must(u.t, err)
	must(u.t, u.answers.Decode(reply))
	if u.clicked {
		u.clicked, u.clickSeen = false, time.Now()
	}
}

// snap leaves a picture of a failure among the test's artifacts, if ImageMagick is installed.
func (u *user) snap() {
	_ = exec.Command("import", "-display", u.display, "-window", "root", filepath.Join(u.t.ArtifactDir(), "failure.png")).Run()
}

func (s screen) text() string {
	var all []string
	for _, p := range s.Pieces {
		all = append(all, p.Text)
	}
	return strings.Join(all, " ")
}

func (u *user) until(what string, ready func(screen) bool) screen {
	u.t.Helper()
	for deadline := time.Now().Add(*patience); ; time.Sleep(40 * time.Millisecond) {
		var s screen
		if u.ask("look", &s); ready(s) {
			return s
		}
		if time.Now().After(deadline) {
			u.giveUp(what)
		}
	}
}

func (u *user) giveUp(what string) {
	u.t.Helper()
	u.snap()
	s := u.see()
	u.t.Fatalf("waited in vain for %s; the screen says:\n%s\n%s", what, s.text(), strings.Join(s.flaws(), "\n"))
}

// see waits until all the texts are on the screen, wrapped or not.
func (u *user) see(texts ...string) screen {
	u.t.Helper()
	return u.until(fmt.Sprintf("%q", texts), func(s screen) bool {
		return !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(s.text(), text) })
	})
}

func (u *user) seeNo(text string) {
	u.t.Helper()
	u.until(fmt.Sprintf("%q to go", text), func(s screen) bool { return !strings.Contains(s.text(), text) })
}

// find waits until a piece with exactly this text has come to rest and can be clicked, and
// returns where. Of several it takes the nth, counting from the end if negative.
func (u *user) find(text string, nth int) box {
	u.t.Helper()
	var at box
	rested := 0
	u.until(fmt.Sprintf("%q", text), func(s screen) bool {
		found := slices.DeleteFunc(slices.Clone(s.Pieces), func(p piece) bool { return p.Text != text })
		if len(found) <= max(nth, -nth-1) {
			return false
		}
		if now := found[(nth+len(found))%len(found)].Seen; now != at {
			at, rested = now, 0
		}
		rested++
		return rested > 3 && time.Since(u.clickSeen) > clickGap
	})
	return at
}

func (u *user) clickAt(x, y float32, button string) {
	u.t.Helper()
	u.run("xdotool", "mousemove", fmt.Sprint(int(x)), fmt.Sprint(int(y)), "click", "--delay", "0", button)
	u.clicked = true
}

func (u *user) clickNth(text string, nth int, button string) {
	u.t.Helper()
	b := u.find(text, nth)
	u.clickAt(b.Left+b.width()/2, b.Top+b.height()/2, button)
}

func (u *user) click(text string)      { u.t.Helper(); u.clickNth(text, 0, "1") }
func (u *user) clickLast(text string)  { u.t.Helper(); u.clickNth(text, -1, "1") }
func (u *user) rightClick(text string) { u.t.Helper(); u.clickNth(text, 0, "3") }

func (u *user) press(keys ...string) {
	u.t.Helper()
	u.run("xdotool", append([]string{"key"}, keys...)...)
}

func (u *user) write(text string) {
	u.t.Helper()
	u.run("xdotool", "type", "--delay", "2", "--", text)
}

// enter types into the focused field and confirms.
func (u *user) enter(text string) {
	u.t.Helper()
	u.write(text)
	u.press("Return")
}

// fill replaces the text of the field below a label.
func (u *user) fill(label, text string) {
	u.t.Helper()
	b := u.find(label, -1)
	u.clickAt(b.Left+20, b.Bottom+17, "1")
	u.press("ctrl+a")
	u.write(text)
}

// choose picks an option from the drop-down below a label.
func (u *user) choose(label, option string) {
	u.t.Helper()
	b := u.find(label, -1)
	u.clickAt(b.Left+20, b.Bottom+17, "1")
	u.seeNo(label)
	u.click(option)
	u.see(label)
}

func (u *user) clipboard() string {
	u.t.Helper()
	return u.run("xclip", "-out", "-selection", "clipboard")
}

func (u *user) resize(width, height float32) {
	u.t.Helper()
	u.ask(fmt.Sprintf("resize %f %f", width, height), new(any))
	u.until("the new size", func(s screen) bool { return s.Size.Width == width && s.Size.Height == height })
}
