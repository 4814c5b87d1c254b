"""Expert panels: the levels of projects, their authors and the experts who scored them."""

from prefelicit.panel.model import ExpertPanelModel
from prefelicit.panel.simulate import SimulatedPanel, simulate_panel

__all__ = ["ExpertPanelModel", "SimulatedPanel", "simulate_panel"]
