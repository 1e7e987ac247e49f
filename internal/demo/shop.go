package demo

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/hookdrill/hookdrill/examples/shop"
	"github.com/hookdrill/hookdrill/internal/config"
	"github.com/hookdrill/hookdrill/internal/drill"
)

const childCommand = "demo-shop"

// Child runs the shop if a demo started this program to be one. Every program
// that runs a demo must call it first, and exit with the status if ok.
func Child(args []string) (status int, ok bool) {
	if len(args) == 0 || args[0] != childCommand {
		return 0, false
	}
	return shop.Main(args[1:]), true
}

// Shop sets up the example shop in an empty folder, as children of this very
// program. The caller adds the catalogue.
func Shop(dir, provider string, bugs ...shop.Bug) (drill.Setup, error) {
	text, err := shop.Files.ReadFile(provider + ".toml")
	if err != nil {
		return drill.Setup{}, fmt.Errorf("the example shop takes stripe or yookassa, not %q", provider)
	}
	program, err := os.Executable()
	if err != nil {
		return drill.Setup{}, err
	}
	addr, err := FreeAddr()
	if err != nil {
		return drill.Setup{}, err
	}
	path := filepath.Join(dir, config.DefaultName)
	if err := os.WriteFile(path, []byte(strings.ReplaceAll(string(text), shop.Addr, addr)), 0o600); err != nil {
		return drill.Setup{}, err
	}
	file, err := config.Load(path)
	if err != nil {
		return drill.Setup{}, err
	}
	self := `exec "$HOOKDRILL_PROGRAM"`
	if runtime.GOOS == "windows" {
		self = `"%HOOKDRILL_PROGRAM%"`
	}
	for i, spec := range file.Processes {
		file.Processes[i].Run = strings.Join([]string{self, childCommand, spec.Role, "-addr", addr}, " ")
	}
	names := make([]string, len(bugs))
	for i, bug := range bugs {
		names[i] = string(bug)
	}
	// The empty secret hides any real one, so that the run makes its own.
	env := []string{"HOOKDRILL_PROGRAM=" + program, "SHOP_BUGS=" + strings.Join(names, ","), file.Endpoints[0].SecretEnv + "="}
	return drill.Setup{File: file, Env: env}, nil
}

// FreeAddr returns a loopback address for a server that will be killed and
// started again. Its port is below those that the system hands out by itself,
// any of which could be taken while the server is down.
func FreeAddr() (string, error) {
	for range 100 {
		addr := fmt.Sprintf("127.0.0.1:%d", 10000+rand.IntN(22000))
		if listener, err := net.Listen("tcp", addr); err == nil {
			return addr, listener.Close()
		}
	}
	return "", errors.New("no free port was found on 127.0.0.1")
}
