apiVersion: v2
name: gpusight
description: Who holds each GPU, how well it is used, what that costs and which one is sick
type: application
version: 0.3.0
appVersion: 0.3.0
