"""The parts whose outputs are summed: linear terms, trees and kernel ridge terms."""
