// Command clark is Clark's server and its command-line client.
package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"clark/server"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	config := server.Config{Listen: os.Getenv("CLARK_LISTEN"), DataDir: os.Getenv("CLARK_DATA_DIR"), Log: slog.Default()}
	err := server.Serve(ctx, config, func(started server.Started) { fmt.Println(started.Origin, started.EnrolURL) })
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "clark:", err)
		os.Exit(1)
	}
}
