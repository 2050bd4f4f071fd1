package cli

import (
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/spf13/cobra"

	"headroom/data/gcp"
	"headroom/data/sandbox"
)

func (a *app) sandboxCommand() *cobra.Command {
	var listen string
	var faultsFor time.Duration
	var options sandbox.Options
	command := &cobra.Command{
		Use: "sandbox", Short: "Serve the sandbox, for --endpoint", Args: arguments(0, 0),
		Long:    "Serve a small Google Cloud on a loopback port until interrupted. The first line of output is\nits address. The faults are:\n\n" + sandbox.FaultHelp,
		Example: "  headroom sandbox --listen 127.0.0.1:8787\n  headroom sandbox --fault deny=logging --fault-for 1m",
	}
	command.Flags().StringVar(&listen, "listen", "127.0.0.1:0", "loopback `HOST:PORT` to serve on; port 0 takes a free one")
	command.Flags().StringArrayVar(&options.Faults, "fault", nil, "switch a fault on; repeats")
	command.Flags().DurationVar(&faultsFor, "fault-for", 0, "switch the faults off after this long")
	command.RunE = func(command *cobra.Command, _ []string) error {
		address, err := gcp.CheckEndpoint(listen)
		if err != nil {
			return usage(fmt.Errorf("--listen: %w", err))
		} else if len(a.from) > 0 || a.endpoint != "" {
			return usage(errors.New("the sandbox plays its own fleet, so it takes neither --from nor --endpoint"))
		}
		listener, err := new(net.ListenConfig).Listen(command.Context(), "tcp", address)
		if err != nil {
			return fmt.Errorf("%w; choose another port, or 0 for a free one", err)
		}
		options.Seed = a.seed
		box, err := sandbox.Start(listener, options)
		if err != nil {
			return usage(err)
		}
		defer box.Close()
		if _, err := fmt.Fprintln(a.stdout, listener.Addr()); err != nil {
			return err
		}
		a.note("Try `headroom --endpoint " + listener.Addr().String() + "`; ctrl+c stops the sandbox.")
		if faultsFor > 0 {
			defer time.AfterFunc(faultsFor, func() { _ = box.SetFaults() }).Stop()
		}
		<-command.Context().Done()
		return nil
	}
	return command
}
