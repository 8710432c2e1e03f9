//go:build acceptance

package lab_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trainyard-cdk/trainyard/test/internal/lab"
	"github.com/trainyard-cdk/trainyard/test/internal/manual"
	"github.com/trainyard-cdk/trainyard/test/internal/tools"
)

// sickNode is what the fake nvidia-smi and journalctl show. GPU 0 is healthy, and GPU 1 has the given XML.
type sickNode struct{ log, lastBoot, gpu string }

func xid(seconds, code int, text string) string {
	return fmt.Sprintf("[%5d.25] node kernel: NVRM: Xid (PCI:0000:a4:00): %d, %s\n", seconds, code, text)
}

func (s sickNode) show(t *testing.T, h *lab.Host) {
	t.Helper()
	h.Run(t, `printf '[    1.00] node kernel: Linux\n%s' "$1" >/log0; printf %s "$2" >/log-1; printf %s "$3" >/smi`,
		s.log, s.lastBoot, `<?xml version="1.0" ?><!DOCTYPE nvidia_smi_log SYSTEM "nvsmi_device_v12.dtd">
		<nvidia_smi_log><gpu id="00000000:53:00.0"><gpu_recovery_action>None</gpu_recovery_action>
		<ecc_errors><volatile><dram_correctable>3</dram_correctable><sram_uncorrectable>N/A</sram_uncorrectable></volatile>
		<aggregate><dram_uncorrectable>2</dram_uncorrectable></aggregate></ecc_errors><processes>
		<process_info><pid>77</pid><process_name>python</process_name></process_info></processes></gpu>
		<gpu id="00000000:A4:00.0">`+s.gpu+`</gpu></nvidia_smi_log>`)
}

func TestGpuDiagnose(t *testing.T) {
	h := scriptsLab(t, lab.Options{}).Add(t, "node")
	h.Fake(t, "trainyard-node", `exec python3 -IB /share/scripts/trainyard-node "$@"`)
	assert.Contains(t, h.Try(t, "trainyard-node gpu-diagnose").Stderr, "no GPU to diagnose")
	h.Fake(t, "journalctl", `[[ $* =~ --boot=([-0-9]+) ]] && cat "/log${BASH_REMATCH[1]}"`)
	h.Fake(t, "nvidia-smi", `[[ $1 == --gpu-reset ]] && echo "$*" >>/resets || cat /smi`)
	h.Fake(t, "nvidia-bug-report.sh", `echo report >"$2.gz"`)
	h.WriteFile(t, "/etc/trainyard/identity.json", `{"instance": "i-0123456789abcdef0"}`, 0o644)
	remedy := func(t *testing.T) string {
		t.Helper()
		result := h.Try(t, "trainyard-node gpu-diagnose --json --no-bundle")
		var report struct{ Remedy string }
		require.NoError(t, json.Unmarshal([]byte(result.Stdout), &report), result.Output())
		assert.Equal(t, report.Remedy == "none" || report.Remedy == "watch", result.Status == 0)
		return report.Remedy
	}
	nested := func(path, text string) string {
		tags := strings.Split(path, "/")
		for i := range tags {
			text = fmt.Sprintf("<%s>%s</%[1]s>", tags[len(tags)-1-i], text)
		}
		return text
	}
	const action = "GPU recovery action changed from 0x1 (GPU Reset Required) to "

	for name, node := range map[string]sickNode{
		"none: old and corrected errors":  {lastBoot: xid(5, 79, "")},
		"none: the driver is content":     {log: xid(5, 154, action+"0x0 (None)")},
		"watch: a program's fault":        {log: xid(5, 13, "pid=79"), lastBoot: xid(5, 13, "")},
		"watch: an unknown Xid":           {log: xid(5, 480, "")},
		"watch: a non-fatal switch error": {log: "[ 5.0] nvidia-nvswitch0: SXid (PCI:0000:05:00.0): 12028, Non-fatal, x"},
		"reset: the worst of several":     {log: xid(5, 31, "") + xid(6, 119, "") + xid(7, 43, "")},
		"reset: Xid 95 on Hopper":         {log: xid(5, 95, "")},
		"reset: a pending row":            {gpu: nested("remapped_rows/remapped_row_pending", "Yes")},
		"reset: uncorrectable memory":     {gpu: nested("ecc_errors/volatile/sram_uncorrectable_parity", "1")},
		"reset: the same before Ampere":   {gpu: nested("ecc_errors/volatile/double_bit/total", "1")},
		"reboot: Xid 95 on an A100":       {log: xid(5, 95, ""), gpu: nested("product_name", "NVIDIA A100-SXM4-40GB")},
		"reboot: the driver says so":      {log: xid(5, 154, action+"0x2 (Node Reboot Required)")},
		"reboot: off the bus":             {log: xid(5, 79, "")},
		"reboot: a fatal switch error":    {log: "[ 5.0] nvidia-nvswitch0: SXid (PCI:0000:05:00.0): 20034, Fatal, x"},
		"reboot: an unreadable report":    {gpu: "<"},
		"replace: back after a reboot":    {log: xid(5, 79, ""), lastBoot: xid(9, 79, "")},
		"replace: no spare row":           {gpu: nested("remapped_rows/remapped_row_failure", "Yes")},
		"replace: power":                  {log: xid(5, 54, "")},
	} {
		t.Run(name, func(t *testing.T) {
			node.show(t, h)
			assert.Equal(t, strings.Split(name, ":")[0], remedy(t))
		})
	}

	t.Run("the bundle carries the instance ID and the evidence", func(t *testing.T) {
		sickNode{log: xid(5, 48, "") + xid(6, 48, "")}.show(t, h)
		output := h.Try(t, "trainyard-node gpu-diagnose").Stdout
		sample := manual.Read(t, tools.Root(), "docs/operations.md").Only(t, "text", "gpu-diagnose")
		assert.Equal(t, sample, regexp.MustCompile(`\d{8}T\d{6}Z`).ReplaceAllString(output, "20260101T120000Z"))
		_, bundle, _ := strings.Cut(strings.TrimSpace(output), "Support bundle for i-0123456789abcdef0: ")
		assert.Regexp(t, `(?s)^600\n.*Xid \(PCI.*report.*nvidia_smi_log.*i-0123456789abcdef0`,
			h.Run(t, `stat -c %a "$1"; tar -xzOf "$1"`, bundle))
	})

	t.Run("a reset spares a busy GPU, and clears what came before it", func(t *testing.T) {
		assert.Contains(t, h.Try(t, "trainyard-node gpu-diagnose --reset 0").Stderr, "in use by python (pid 77)")
		assert.Contains(t, h.Try(t, "trainyard-node gpu-diagnose --reset -1").Stderr, "there is no GPU -1")
		assert.Contains(t, h.Run(t, "trainyard-node gpu-diagnose --reset 1"), "No faults.")
		assert.Equal(t, "--gpu-reset --id=00000000:A4:00.0\n", h.ReadFile(t, "/resets"))

		sickNode{log: xid(5, 48, "") + xid(90, 48, "")}.show(t, h)
		assert.Equal(t, "reboot", remedy(t))
	})

	t.Run("a missing GPU needs a reboot", func(t *testing.T) {
		sickNode{}.show(t, h)
		h.WriteFile(t, "/etc/trainyard/settings.json",
			`{"platform": "ec2", "name": "a", "user": "ubuntu", "hardware": {"gpus": 8}}`, 0o644)
		assert.Contains(t, h.Try(t, "trainyard-node gpu-diagnose --no-bundle").Stdout, "only 2 of 8 GPUs")
	})
}
