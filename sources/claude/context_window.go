package claude

import (
	"github.com/tidwall/gjson"

	"agentsview/report/usage"
	"agentsview/sources"
)

// windowTableRelease is the release on which the built-in windows were measured.
const windowTableRelease = "2.1.358"

const standardWindow, largeWindow = 200_000, 1_000_000

// applyCompactWindow returns the autoCompactWindow setting, limited to the size of the model, or else defaultWindow.
func (l *detailsLoader) applyCompactWindow(defaultWindow int64) int64 {
	if defaultWindow == 0 {
		return 0
	}
	modelWindow := int64(standardWindow)
	if defaultWindow > standardWindow {
		modelWindow = largeWindow
	}
	window := defaultWindow
	for _, path := range listSettingsPaths(l.home, l.input.conversation.cwd) {
		// An unreadable settings file is reported by harness and doctor.
		setting, _ := l.machine.Cache.Load(path, "autoCompactWindow", func() (int64, error) {
			settings, err := sources.ReadConfig(path)
			return int64(settings.Get("autoCompactWindow").Num), err
		})
		if setting > 0 {
			window = min(setting, modelWindow)
		}
	}
	return window
}

// findContextWindow returns the window against which Claude Code shows the percentage of reply, or 0 if it is unknown.
func findContextWindow(reply string) int64 {
	requestedModel := gjson.Get(reply, "requestedModel").Str
	if requestedModel != "" {
		model, _ := usage.FindBuiltInModel(requestedModel)
		return model.DisplayedWindow
	}
	// message.model drops the [1m] suffix, and older releases have other windows for the large models.
	modelName := gjson.Get(reply, "message.model").Str
	model, _ := usage.FindBuiltInModel(modelName)
	largeVariant, _ := usage.FindBuiltInModel(modelName + "[1m]")
	hasOneWindow := model.DisplayedWindow == largeVariant.DisplayedWindow
	isMeasuredRelease := sources.CompareVersions(gjson.Get(reply, "version").Str, windowTableRelease) >= 0
	if hasOneWindow && (isMeasuredRelease || model.DisplayedWindow == standardWindow) {
		return model.DisplayedWindow
	}
	return 0
}
