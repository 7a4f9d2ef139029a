package cli

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"time"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/reeve-project/reeve/cmd/cli/display"
	"github.com/reeve-project/reeve/internal/dashboard"
	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/rpc"
)

func (a *app) dashboardCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "dashboard",
		Short: "Open a live, read-only page of the controller's models",
		Long: `Print the address of a live, read-only page of the models that you can see, and open it if
there is a desktop. The address is on this machine, and works until the command is stopped.

The controller also serves the page itself, to anyone who logs in there.`,
		Example: "  reeve dashboard\n  reeve dashboard -m shop --port 8080 --browser=false",
		Args:    between(0, 0),
	}
	controllerName, ref := controllerFlag(cmd), cmd.Flags().StringP("model", "m", "", "open this `model`, and not the list")
	port := cmd.Flags().Uint("port", 0, "the local `port` to listen on, instead of a free one")
	browser := cmd.Flags().Bool("browser", false, "open a browser; the default on a desktop's terminal")
	acceptFlag(cmd.Flags(), "hide-credential", "") // None is ever shown.
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		ctx := cmd.Context()
		name, model, err := splitModelOn(*controllerName, *ref)
		if err != nil {
			return err
		}
		c, err := a.controller(name)
		if err != nil {
			return err
		}
		var first params.ModelSummary
		if _, err = rpc.Call(ctx, c.api, params.Ping, params.None{}); err == nil && model != "" {
			first, err = c.findModel(ctx, model)
		}
		c.api.Close()
		info := c.APIInfo("")
		transport, errTransport := info.Transport()
		if err := cmp.Or(err, errTransport); err != nil {
			return err
		}
		listener, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", strconv.FormatUint(uint64(*port), 10)))
		if err != nil {
			return errors.Errorf("cannot listen on port %d: %v; choose another with --port", *port, fault.Root(err))
		}
		relay := dashboard.NewRelay(transport, first.UUID, func(r *http.Request) { r.SetBasicAuth(info.Tag, info.Password) })
		server, origin := &http.Server{Handler: relay, ReadHeaderTimeout: time.Minute}, "http://"+listener.Addr().String()
		defer context.AfterFunc(ctx, func() { server.Close() })()

		fmt.Fprintln(a.stdout, origin+relay.Path())
		a.infof("That shows what %s can see, until you press Ctrl-C. Others can log in at https://%s%s", c.User, c.Endpoints[0], dashboard.Path)
		onDesktop := display.IsTerminal(a.stdout) && os.Getenv("DISPLAY")+os.Getenv("WAYLAND_DISPLAY") != ""
		if *browser || onDesktop && !cmd.Flags().Changed("browser") {
			go a.openBrowser(origin + relay.PathOnce())
		}
		if err := server.Serve(listener); ctx.Err() == nil {
			return err
		}
		return nil
	}
	return cmd
}

// openBrowser may not return before the browser is closed.
func (a *app) openBrowser(url string) {
	if err := exec.Command(cmp.Or(os.Getenv("BROWSER"), "xdg-open"), url).Run(); err != nil {
		a.warnf("cannot open a browser (%v); open the address yourself", fault.Root(err))
	}
}
